"""The barn's gateway, which polls band readers and Modbus sensors, and takes in what MQTT sensors publish.

To add a kind of Modbus band reader, see `trapnest.site.readers`: it is a profile, and most often needs no code here.
"""
