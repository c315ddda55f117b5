apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: befund
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: befund}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: ContainerResource
      containerResource:
        name: cpu
        container: server
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    # Loading the models is a burst of CPU too.
    scaleUp: {stabilizationWindowSeconds: 60}
    scaleDown: {stabilizationWindowSeconds: 600}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: befund
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: befund}
