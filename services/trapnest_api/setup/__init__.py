"""Set-up: the versioned site with its cameras, nests and readers, and the site file that mirrors it."""
