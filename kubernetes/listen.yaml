apiVersion: apps/v1
kind: Deployment
metadata:
  name: atlas-bridge-listen
spec:
  replicas: 1
  strategy: {type: Recreate}  # Events wait on their queue meanwhile.
  selector:
    matchLabels: {app.kubernetes.io/name: atlas-bridge, app.kubernetes.io/component: listen}
  template:
    metadata:
      labels: {app.kubernetes.io/name: atlas-bridge, app.kubernetes.io/component: listen}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "5000"}
    spec:
      serviceAccountName: atlas-bridge
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60  # After SIGTERM it finishes the writes under way.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: config, configMap: {name: atlas-bridge}}
        - {name: secrets, secret: {secretName: atlas-bridge}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: listen
          image: atlas-bridge
          args: [listen]
          env:
            - {name: ATLAS_BRIDGE_CONFIG, value: /config/atlas-bridge.yaml}
            - {name: ATLAS_BRIDGE_LOG_FORMAT, value: json}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports:
            - {name: http, containerPort: 5000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 36
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: atlas-bridge
spec:
  selector: {app.kubernetes.io/name: atlas-bridge, app.kubernetes.io/component: listen}
  ports:
    - {name: http, port: 5000, targetPort: http}
