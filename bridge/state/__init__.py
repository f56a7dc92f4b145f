"""All that atlas-bridge stores in Atlas: its keys, codecs and digests, and the entities that only it writes."""
