# `befund export` and `befund release` write to it from outside. The pods only read it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: befund-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
