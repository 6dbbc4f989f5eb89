# Figure 6 of the SDSP paper: what leaving a domain out costs, beside the distance that SDSP learns.
reproduce:
  shows: figure6
  seeds: 5
  models:
    MMOE: {model.backbone: mmoe, selection.method: none}
    MMOE+SDSP: {model.backbone: mmoe, selection.method: sdsp}
