# Prometheus rules. Those on the sync need kube-state-metrics, and assume the schedule in sync.yaml.
groups:
  - name: atlas-bridge-sync
    rules:
      - alert: AtlasBridgeSyncFailed
        expr: |
          kube_cronjob_status_last_schedule_time{cronjob="atlas-bridge-sync"}
            unless on (namespace, cronjob) (kube_cronjob_status_last_successful_time >= kube_cronjob_status_last_schedule_time)
            unless on (namespace, cronjob) (kube_cronjob_status_active > 0)
        for: 5m
        annotations:
          summary: The last scheduled sync failed, timed out or held deletes. Run `atlas-bridge status`.
      - alert: AtlasBridgeNoFullSync
        expr: |
          time() - (
            kube_cronjob_status_last_successful_time{cronjob="atlas-bridge-sync"}
              or on (namespace, cronjob) kube_cronjob_created{cronjob="atlas-bridge-sync"}
          ) > 13 * 3600
        annotations:
          summary: No scheduled sync has succeeded for 13 hours.
  - name: atlas-bridge-listen
    rules:
      - alert: AtlasBridgeListenerDown
        expr: absent(atlas_bridge_event_age_seconds)
        for: 10m
        annotations:
          summary: No listener answers, so events are not being applied.
      - alert: AtlasBridgeEventsLate
        expr: max_over_time(atlas_bridge_event_age_seconds[5m]) > 900
        for: 10m
        annotations:
          summary: Events have waited for over 15 minutes. Check that Atlas is up.
      - alert: AtlasBridgeEventsFailing
        expr: increase(atlas_bridge_failures_total[20m]) > 0
        for: 30m
        annotations:
          summary: Events keep failing, or a queue cannot be read. The listener's log has the causes.
      - alert: AtlasBridgeDeadLetters
        expr: increase(atlas_bridge_dead_letters_total[1h]) > 0
        annotations:
          summary: A message went to the dead-letter queue.
      - alert: AtlasBridgeHeldDeletes
        expr: increase(atlas_bridge_held_deletes_total[1h]) > 0
        annotations:
          summary: Deletes or removals of classifications wait for `sync --allow-deletes`.
