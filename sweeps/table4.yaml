# Table 4 of the SDSP paper: the time to score a batch. Nothing is trained.
reproduce:
  shows: table4
  seeds: 5  # batches that each model is timed on
  models:
    SharedBottom: {model.backbone: shared-bottom, model.tower_width: 8}
    MMOE: {model.backbone: mmoe, selection.method: none, model.experts: null, model.expert_width: 16, model.tower_width: 8}
    PLE: {model.backbone: ple, selection.method: none, model.experts: 1, model.expert_width: 16, model.tower_width: 8}
    STAR: {model.backbone: star}
    SAR-Net: {model.backbone: sar-net, selection.method: none, model.experts: 8, model.expert_width: 16}
    AdaSparse: {model.backbone: adasparse}
    AdaptDHM: {model.backbone: adaptdhm}
    M2M: {model.backbone: m2m, selection.method: none, model.experts: 4}
    PPNet: {model.backbone: ppnet}
    EPNet: {model.backbone: epnet}
    HAMUR: {model.backbone: hamur}
    M3oE: {model.backbone: m3oe, selection.method: none, model.experts: 4}
    # The networks that SDSP trains, without it. One that equals its baseline is left out.
    MMOE (same size): {model.backbone: mmoe, selection.method: none}
    PLE (same size): {model.backbone: ple, selection.method: none, model.expert_width: 16, model.tower_width: 8}
    MMOE+SDSP: {model.backbone: mmoe, selection.method: sdsp}
    PLE+SDSP: {model.backbone: ple, selection.method: sdsp, model.expert_width: 16, model.tower_width: 8}
