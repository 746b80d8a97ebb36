# Run with cmake -P. Writes INPUT's bytes to OUTPUT as the initializer of a C string.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT} "${bytes}0\n")
