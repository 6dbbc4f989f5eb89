# A Ray cluster on AWS: one CPU head, and spot GPU workers while there are trials to run.
cluster_name: sdsp
max_workers: 8
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2  # EDIT
  cache_stopped_nodes: false  # a stopped node's disk is still billed

auth:
  ssh_user: ubuntu

docker:
  image: registry.example.com/sdsp:latest  # EDIT
  container_name: sdsp
  run_options: [--ulimit nofile=65536:65536]
  # The launcher only selects NVIDIA's runtime, which shows an image no GPU unless asked.
  worker_run_options: [--env NVIDIA_VISIBLE_DEVICES=all]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # drives the sweep and runs no trials
    node_config:
      InstanceType: m6i.xlarge
      # EDIT: Ubuntu with Docker, NVIDIA's container toolkit and driver 580 or newer.
      ImageId: &ami ami-00000000000000000
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g5.xlarge
      ImageId: *ami
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

# The image has everything. Left out, these would default to pip installs.
setup_commands: []
head_setup_commands: []

# The dashboard stays on loopback, for `ray dashboard` to tunnel to.
# The wait lets a stopped job close its MLflow runs; Ray's default is 3 seconds.
head_start_ray_commands:
  - ray stop
  - >-
    RAY_enable_autoscaler_v2=1 RAY_JOB_STOP_WAIT_TIME_S=120
    ray start --head --port=6379 --num-cpus=0 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
