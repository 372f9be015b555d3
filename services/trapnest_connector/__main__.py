from trapnest.service_runner import serve
from trapnest.settings import OfficeSettings
from trapnest_connector.service import run

serve("connector", OfficeSettings, run)
