"""Shows nests, daily eggs and the health of devices in Home Assistant, through its MQTT discovery."""
