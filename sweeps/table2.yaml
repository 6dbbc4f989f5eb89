# Table 2 of the SDSP paper: every model, each with the same search of the learning rate.
reproduce:
  shows: table2
  rates: [1e-2, 1e-3, 1e-4]
  seeds: 5
  models:
    SharedBottom: {model.backbone: shared-bottom, model.tower_width: 8, reproduce.seeds: 3}
    MMOE: {model.backbone: mmoe, selection.method: none, model.experts: null, model.expert_width: 16, model.tower_width: 8}
    PLE: {model.backbone: ple, selection.method: none, model.experts: 1, model.expert_width: 16, model.tower_width: 8}
    STAR: {model.backbone: star, reproduce.seeds: 3}
    SAR-Net: {model.backbone: sar-net, selection.method: none, model.experts: 8, model.expert_width: 16, reproduce.seeds: 3}
    AdaSparse: {model.backbone: adasparse, reproduce.seeds: 3}
    AdaptDHM: {model.backbone: adaptdhm, reproduce.seeds: 3}
    M2M: {model.backbone: m2m, selection.method: none, model.experts: 4, reproduce.seeds: 3}
    PPNet: {model.backbone: ppnet, reproduce.seeds: 3}
    EPNet: {model.backbone: epnet, reproduce.seeds: 3}
    HAMUR: {model.backbone: hamur, reproduce.seeds: 3}
    M3oE: {model.backbone: m3oe, selection.method: none, model.experts: 4, reproduce.seeds: 3}
    # The networks that SDSP trains, without it. One that equals its baseline is left out.
    MMOE (same size): {model.backbone: mmoe, selection.method: none}
    PLE (same size): {model.backbone: ple, selection.method: none, model.expert_width: 16, model.tower_width: 8}
    MMOE+SDSP: {model.backbone: mmoe, selection.method: sdsp}
    PLE+SDSP: {model.backbone: ple, selection.method: sdsp, model.expert_width: 16, model.tower_width: 8}
