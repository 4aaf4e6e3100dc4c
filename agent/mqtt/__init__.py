"""MQTT: topics, messages, chunked transfer, and the gateway's link to the coordinator."""
