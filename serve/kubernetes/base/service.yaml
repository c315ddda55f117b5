apiVersion: v1
kind: Service
metadata:
  name: befund
spec:
  ports:
    - {name: https, port: 443, targetPort: https}
