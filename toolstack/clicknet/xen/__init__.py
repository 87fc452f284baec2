"""The Xen back end: makes and removes the domains of a lab. The fabric then configures and drives them."""
