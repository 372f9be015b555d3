"""A Modbus master over RTU and TCP, for band readers, sensors and relays."""
