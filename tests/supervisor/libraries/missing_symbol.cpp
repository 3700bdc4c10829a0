// Needs a symbol that the build chooses and nothing defines.

void missing() __asm__(MISSING_SYMBOL);

void call_missing() { missing(); }
