# Five made-up domains with known relations, to check an oracle against. The friends share their
# tastes, so each helps the other two. The rival's tastes are only half like theirs, and it is as
# large as all three, so it hurts them. Nothing can help or hurt the coin flips.
data:
  source: synthetic
  domains:
    friend 1: {rows: 20000, world: a}
    friend 2: {rows: 20000, world: a}
    friend 3: {rows: 20000, world: a}
    rival: {rows: 60000, world: a, likeness: 0.5}
    coin flips: {rows: 20000, world: noise}

model:
  backbone: mmoe
  # One number for each id, which the domains must compete for. Wider embeddings have room for
  # everyone's tastes.
  embedding_width: 1
  tower_width: 32  # all of eight units can die, and leave their domain at chance

selection:
  method: sdsp
  warmup: 1
  interval: 1

training:
  learning_rate: 0.01
  batch_size: 2048
