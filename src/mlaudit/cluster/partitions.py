def is_dask(data):
    return False


def split(*a):
    return None
