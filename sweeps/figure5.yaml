# Figure 5 of the SDSP paper: transfer between domains, with and without SDSP.
reproduce:
  shows: figure5
  rates: [1e-2, 1e-3, 1e-4]  # searched for each subset
  seeds: 5
  models:
    PLE: {model.backbone: ple, selection.method: none, model.experts: 1, model.expert_width: 16, model.tower_width: 8}
    PLE+SDSP: {model.backbone: ple, selection.method: sdsp, model.expert_width: 16, model.tower_width: 8}
