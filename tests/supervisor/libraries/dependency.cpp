// Needs another library, and does not say where that is.

int driver_version();

bool driver_is_recent() { return driver_version() > 0; }
