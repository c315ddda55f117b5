# Only namespaces with the label befund-client=true reach the proxy. Nothing leaves, not even DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: befund
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: befund}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {befund-client: "true"}
      ports:
        - {port: https, protocol: TCP}
  egress: []
