"""The connector, which feeds the record to other systems: webhooks, farmOS and Home Assistant."""
