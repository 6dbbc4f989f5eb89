# Figure 4 of the SDSP paper: SDSP without its prototypes (average), and without its bandit too
# (random). The same network without any selection is our addition.
reproduce:
  shows: figure4
  seeds: 5
  models:
    MMOE without SDSP: {model.backbone: mmoe, selection.method: none}
    MMOE+Random: {model.backbone: mmoe, selection.method: random}
    MMOE+Average: {model.backbone: mmoe, selection.method: average}
    MMOE+SDSP: {model.backbone: mmoe, selection.method: sdsp}
    PLE without SDSP: {model.backbone: ple, selection.method: none}
    PLE+Random: {model.backbone: ple, selection.method: random}
    PLE+Average: {model.backbone: ple, selection.method: average}
    PLE+SDSP: {model.backbone: ple, selection.method: sdsp}
