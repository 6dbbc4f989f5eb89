# The MSDCR paper's ablation. The first model is tested against each of the others.
reproduce:
  shows: msdcr-ablation
  rates: [1e-2, 2e-2]
  seeds: 3
  models:
    MSDCR: {model.backbone: msdcr}
    w/o DSAPE: {model.backbone: msdcr, model.ablation: no_specific}
    w/o DIAPE: {model.backbone: msdcr, model.ablation: no_invariant}
    w/o Sep: {model.backbone: msdcr, model.ablation: no_separation}
    w/o Enhan: {model.backbone: msdcr, model.ablation: no_enhancement}
    Single-Target: {model.backbone: msdcr, model.ablation: single_target}
