# Table 3 of the SDSP paper: three backbones with and without SDSP, and controls of the same size.
reproduce:
  shows: table3
  rates: [1e-2, 1e-3, 1e-4]
  seeds: 5
  models:
    MMOE: {model.backbone: mmoe, selection.method: none, model.experts: null, model.expert_width: 16, model.tower_width: 8}
    MMOE (same size): {model.backbone: mmoe, selection.method: none}
    MMOE+SDSP: {model.backbone: mmoe, selection.method: sdsp}
    PLE: {model.backbone: ple, selection.method: none, model.experts: 1, model.expert_width: 16, model.tower_width: 8}
    PLE (same size): {model.backbone: ple, selection.method: none, model.expert_width: 16, model.tower_width: 8}
    PLE+SDSP: {model.backbone: ple, selection.method: sdsp, model.expert_width: 16, model.tower_width: 8}
    SAR-Net: {model.backbone: sar-net, selection.method: none, model.experts: 8, model.expert_width: 16, reproduce.seeds: 3}
    SAR-Net (same size): {model.backbone: sar-net, selection.method: none, model.expert_width: 16, reproduce.seeds: 3}
    SAR-Net+SDSP: {model.backbone: sar-net, selection.method: sdsp, model.expert_width: 16, reproduce.seeds: 3}
    # Near the size of the baseline, which has 8.
    SAR-Net+SDSP (9 experts): {model.backbone: sar-net, selection.method: sdsp, model.experts: 9, model.expert_width: 16, reproduce.seeds: 3}
