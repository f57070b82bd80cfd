#include "trace/trace-hw_hfi.h"
