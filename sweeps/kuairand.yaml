# KuaiRand's standard logs, with each tab of the app as a domain.
# data.path is the folder with the logs and the two tables of features.
data:
  source: table
  files: log_standard_*
  joins:
    - {path: user_features_*, key: user_id}
    - {path: video_features_basic_*, key: video_id}
  domain: tab
  rare_rows: 1000
  label: is_click
  user: user_id
  split: time
  time: time_ms
  min_count: 2
  categorical: [user_id, video_id, author_id, music_id, video_type, upload_type, user_active_degree]
  numeric: [duration_ms, follow_user_num, fans_user_num, friend_user_num, register_days]
  multi_valued: {tag: ","}

selection:
  warmup: 0.5
  interval: 0.25

training:
  learning_rate: 0.003
  validation_interval: 0.5
  patience: 2

oracle:
  subsets: leave_one_out
  regret: false

search:
  trials: 24
  prune_after: 1
  space:
    selection.gamma: {low: 1e-5, high: 1e-3, log: true}
    training.learning_rate: {low: 1e-4, high: 1e-2, log: true}
    selection.prototypes: [5, 10, 15, 20]
    training.batch_size: [1024, 2048, 4096, 8192]
