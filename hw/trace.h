#include "trace-hfi.h"
