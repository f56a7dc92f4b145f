package org.apache.atlas.sandbox;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.atlas.annotation.ConditionalOnAtlasProperty;
import org.apache.atlas.model.audit.EntityAuditEventV2;
import org.apache.atlas.model.audit.EntityAuditEventV2.EntityAuditActionV2;
import org.apache.atlas.repository.audit.NoopEntityAuditRepository;
import org.springframework.stereotype.Component;

/**
 * The latest audit events, in memory. Atlas's InMemoryEntityAuditRepository has no bound, has no lock, and keeps
 * only one of an entity's events in each millisecond.
 */
@Component
@ConditionalOnAtlasProperty(property = "atlas.EntityAuditRepository.impl")
public class RecentAuditRepository extends NoopEntityAuditRepository {
    private static final int CAPACITY = 200_000;

    private final TreeMap<String, EntityAuditEventV2> eventsByKey = new TreeMap<>();
    private final Deque<String> keysByAge = new ArrayDeque<>();
    private long countdown = Long.MAX_VALUE; // Makes an entity's newest event sort first.

    @Override
    public void putEventsV2(EntityAuditEventV2... events) {
        putEventsV2(Arrays.asList(events));
    }

    @Override
    public synchronized void putEventsV2(List<EntityAuditEventV2> events) {
        for (EntityAuditEventV2 event : events) {
            String key = event.getEntityId() + ":" + countdown--;
            eventsByKey.put(key, copy(event, key));
            keysByAge.add(key);
            if (keysByAge.size() > CAPACITY) {
                eventsByKey.remove(keysByAge.remove());
            }
        }
    }

    /** From 2.2 on, Atlas reuses its event objects. As in the HBase repository, the entity is not kept. */
    private static EntityAuditEventV2 copy(EntityAuditEventV2 event, String key) {
        EntityAuditEventV2 copy = new EntityAuditEventV2(
                event.getEntityId(), event.getTimestamp(), event.getUser(), event.getAction(), event.getDetails(), null);
        copy.setEventKey(key);
        return copy;
    }

    @Override
    public synchronized List<EntityAuditEventV2> listEventsV2(
            String entityId, EntityAuditActionV2 action, String startKey, short limit) {
        return eventsByKey.subMap(entityId + ":", entityId + ";").values().stream()
                .filter(event -> startKey == null || event.getEventKey().compareTo(startKey) >= 0)
                .filter(event -> action == null || event.getAction() == action)
                .limit(limit)
                .collect(Collectors.toList());
    }

    @Override
    public List<Object> listEvents(String entityId, String startKey, short limit) {
        return new ArrayList<>(listEventsV2(entityId, null, startKey, limit));
    }
}
