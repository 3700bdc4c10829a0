// A sound library that is no backend.

int driver_version() { return 1; }
