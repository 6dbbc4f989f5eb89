# The MSDCR paper's comparison, with two of its baselines and popularity. The first model is
# tested against each of the others, and all try the same rates.
reproduce:
  shows: msdcr-comparison
  rates: [1e-2, 2e-2]
  seeds: 3
  models:
    MSDCR: {model.backbone: msdcr}
    CoNet: {model.backbone: conet}
    NCF: {model.backbone: ncf}
    Popularity: {model.backbone: popularity}
