# Bind this to a cloud role, with EKS Pod Identity or GKE Workload Identity. It needs no right in Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: atlas-bridge
automountServiceAccountToken: false
