# docs/guides/deploy-kubernetes.md says what to set here, and which Secret to create.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: atlas-bridge
resources:
  - service-account.yaml
  - sync.yaml
  - listen.yaml  # Remove this line if you have no events.
images:
  - name: atlas-bridge
    newName: registry.example.com/atlas-bridge
    newTag: 0.1.0
configMapGenerator:
  - name: atlas-bridge
    files: [atlas-bridge.yaml]
