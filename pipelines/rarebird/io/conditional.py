"""Write a file only if there is none, in one step: of any processes that try, on any machines, one succeeds.

Arrow has no such write, so a store is reached through another client.
"""

import contextlib
import errno
import os

import filelock

from rarebird.extras import require_extra
from rarebird.io.location import Location

_NO_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)
_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict")  # By a finished write, or by one under way.


def _create_here(file: Location, content: bytes) -> None:
    with file.temporary() as whole:
        whole.write_bytes(content)
        try:
            os.link(whole.path, file.path)
        except OSError as error:
            if error.errno not in _NO_LINKS:  # Some shared drives have none.
                raise
            with filelock.FileLock((file.parent / ".lock").path):
                if file.exists():
                    raise FileExistsError from None
                whole.move(file)


def _create_on_s3(file: Location, content: bytes) -> None:
    import botocore.session
    from botocore.exceptions import BotoCoreError, ClientError

    bucket, _, key = file.path.removeprefix("s3://").partition("/")
    try:
        # It finds the endpoint and the credentials where Arrow does, but not the region.
        client = botocore.session.Session().create_client("s3", os.environ.get("AWS_REGION"))
        with contextlib.closing(client):
            client.put_object(Bucket=bucket, Key=key, Body=content, IfNoneMatch="*")
    except (BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and error.response["Error"].get("Code") in _TAKEN:
            raise FileExistsError from None
        raise OSError(f"{file} could not be written: {error}") from None


def _create_on_gcs(file: Location, content: bytes) -> None:
    require_extra("gcs", "obstore")
    from obstore.exceptions import AlreadyExistsError, BaseError
    from obstore.store import GCSStore

    bucket, _, key = file.path.removeprefix("gs://").partition("/")
    try:
        GCSStore(bucket).put(key, content, mode="create")
    except AlreadyExistsError:
        raise FileExistsError from None
    except BaseError as error:
        raise OSError(f"{file} could not be written: {error}") from None


def write_if_absent(file: Location, content: bytes) -> bool:
    """Returns whether this call made the file. It appears whole or not at all."""
    create = _create_here if file.is_local else _create_on_s3 if file.path.startswith("s3://") else _create_on_gcs
    try:
        create(file, content)
    except FileExistsError:
        return False
    return True
