apiVersion: batch/v1
kind: CronJob
metadata:
  name: atlas-bridge-sync
spec:
  schedule: "17 */6 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      activeDeadlineSeconds: 21000  # It ends before the next run is due, which goes on from there.
      backoffLimit: 0  # A run retries by itself, and another would only repeat its notifications.
      template:
        metadata:
          labels: {app.kubernetes.io/name: atlas-bridge, app.kubernetes.io/component: sync}
        spec:
          restartPolicy: Never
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
            - name: sync
              image: atlas-bridge
              args: [sync]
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
