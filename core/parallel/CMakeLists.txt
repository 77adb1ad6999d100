# Several layers share ./include, each with its sources in a subfolder. Only helper programs may
# link those that use MPI.
