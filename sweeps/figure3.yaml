# Figure 3 of the SDSP paper: one setting at a time, with the others as the data's spec has them.
reproduce:
  shows: figure3
  seeds: 5
  vary:
    selection.gamma: [1e-5, 1e-4, 1e-3]  # drawn with selection.detach both true and false
    model.experts: [3, 4, 5, 6]  # for three domains; each further domain adds one
    # The paper's text does not give these two grids. They are ours.
    training.batch_size: [1024, 2048, 4096, 8192]
    selection.prototypes: [5, 10, 15, 20]
  models:
    MMOE+SDSP: {model.backbone: mmoe, selection.method: sdsp}
    PLE+SDSP: {model.backbone: ple, selection.method: sdsp}
    MMOE without SDSP: {model.backbone: mmoe, selection.method: none}
    PLE without SDSP: {model.backbone: ple, selection.method: none}
