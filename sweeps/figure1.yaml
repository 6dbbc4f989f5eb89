# Figure 1 of the SDSP paper: each domain alone, with one other, and with all.
reproduce:
  shows: figure1
  rates: [1e-2, 1e-3, 1e-4]  # searched once on all domains, by the trials of table2
  seeds: 3
  models:
    STAR: {model.backbone: star}
    M2M: {model.backbone: m2m, selection.method: none, model.experts: 4}
