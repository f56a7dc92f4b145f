"""Everything that knows Apache Ranger: how its tagsync names Atlas entities, and what its Admin holds."""
