# The config of both the scheduled sync and the listener. Each key of the Secret is a file under /secrets.
atlas:
  url: https://atlas.example.com:21443
  username: bridge
  password: ${file:/secrets/atlas-password}
sources:
  lake:
    type: glue
    region: eu-west-1
    namespace: primary
events:
  queues: [https://sqs.eu-west-1.amazonaws.com/111122223333/catalog-events]
  http: {host: 0.0.0.0, port: 5000}  # The probes and Prometheus come from outside the pod.
