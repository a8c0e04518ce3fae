// That release left this file out of its bundle.
