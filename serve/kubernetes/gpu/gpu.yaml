apiVersion: apps/v1
kind: Deployment
metadata:
  name: befund
spec:
  # A rollout cannot count on a spare GPU.
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: server
          args: [--device, cuda]
          env:
            # TorchServe's front end crashes on a GPU's UUID. The container sees one GPU.
            - {name: CUDA_VISIBLE_DEVICES, value: "0"}
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
