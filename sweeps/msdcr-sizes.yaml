# MSDCR by its width and by its number of aspects, one at a time. The grids are ours.
reproduce:
  shows: msdcr-sizes
  rates: [1e-2, 2e-2]
  seeds: 3
  vary:
    model.embedding_width: [8, 16, 32, 64]
    model.aspects: [1, 3, 7, 11]
  models:
    MSDCR: {model.backbone: msdcr}
