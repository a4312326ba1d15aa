"""A tap on every write, sync, rename and delete in one folder, SQLite's own included.

Before each of them it calls `on_step`, which may fail it by returning true. It also keeps what has been synced,
and so can show what a power cut might leave.
"""

import _sqlite3
import ctypes
import errno
import os
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path

import pytest

SECTOR = 512
SQLITE_IOERR, SQLITE_FULL = 10, 13
_Open = CFUNCTYPE(c_int, c_void_p, c_void_p, POINTER(c_void_p), c_int, c_void_p)
_Delete = CFUNCTYPE(c_int, c_void_p, c_char_p, c_int)
_Write = CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, c_int64)
_Truncate = CFUNCTYPE(c_int, c_void_p, c_int64)
_Sync = CFUNCTYPE(c_int, c_void_p, c_int)


class _Vfs(ctypes.Structure):
    """The start of sqlite3_vfs."""

    _fields_ = (("numbers", c_int * 3), ("pointers", c_void_p * 3), ("open", c_void_p), ("delete", c_void_p))


class _Methods(ctypes.Structure):
    """sqlite3_io_methods, version 3."""

    _fields_ = (
        ("version", c_int),
        ("before", c_void_p * 2),
        ("write", _Write),
        ("truncate", _Truncate),
        ("sync", _Sync),
        ("after", c_void_p * 13),
    )


class Disk:
    def __init__(self, folder, on_step):
        self.folder, self.on_step = folder, on_step
        self.steps = []
        # By name: the bytes that were last synced, and the files that the synced folder lists.
        self.synced = self.files()
        self.listed = set(self.synced)

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("*")}

    def after_power_cut(self, rng):
        """Each unsynced name and sector may or may not have reached the disk, and new room may hold anything."""
        now, left = self.files(), {}
        for name in sorted(self.listed | set(now)):
            if (name in self.listed and name in now) or rng.random() < 0.5:
                old = self.synced.get(name, b"")
                new = now.get(name, old)
                length = rng.choice([len(old), len(new)])
                versions = [data + rng.randbytes(max(length - len(data), 0)) for data in (old, new)]
                sectors = (rng.choice(versions)[start : start + SECTOR] for start in range(0, length, SECTOR))
                left[name] = b"".join(sectors)[:length]
        return left

    def fails(self, action, path):
        if self.folder not in (Path(path), Path(path).parent):
            return False
        self.steps.append((action, Path(path).name))
        return self.on_step(self)

    def _step(self, action, path):
        if self.fails(action, path):
            number = errno.ENOSPC if action == "write" else errno.EIO
            raise OSError(number, os.strerror(number))

    def _note_sync(self, path):
        if path == self.folder:
            self.listed = {file.name for file in path.iterdir()}
        elif path.parent == self.folder:
            self.synced[path.name] = path.read_bytes()

    @contextmanager
    def tapped(self):
        with pytest.MonkeyPatch.context() as patch, self._tap_sqlite():
            self._tap_python(patch)
            yield self

    def _tap_python(self, patch):
        real_open, real_rename, real_unlink = Path.open, Path.rename, Path.unlink
        disk = self

        class File:
            def __init__(self, path, file):
                self.path, self.file = path, file

            def write(self, data):
                self.file.flush()
                disk._step("write", self.path)
                return self.file.write(data)

            def __getattr__(self, name):
                return getattr(self.file, name)

            def __enter__(self):
                return self

            def __exit__(self, *_):
                self.file.close()

        def open_(path, mode="r", *arguments, **options):
            if "w" not in mode:
                return real_open(path, mode, *arguments, **options)
            self._step("create", path)
            return File(path, real_open(path, mode, *arguments, **options))

        def fsync(descriptor):
            status = os.fstat(descriptor)
            for path in (self.folder, *self.folder.glob("*")):
                if os.path.samestat(status, path.stat()):
                    self._step("sync", path)
                    self._note_sync(path)

        def rename(path, target):
            self._step("rename", path)
            self.synced[target.name] = self.synced.get(path.name, b"")
            return real_rename(path, target)

        def unlink(path):
            self._step("delete", path)
            real_unlink(path)

        for name, function in {"open": open_, "rename": rename, "unlink": unlink}.items():
            patch.setattr(Path, name, function)
        patch.setattr(os, "fsync", fsync)

    @contextmanager
    def _tap_sqlite(self):
        try:
            find = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_vfs_find
        except AttributeError, OSError, TypeError:
            pytest.skip("this Python does not export SQLite's functions")
        find.restype = POINTER(_Vfs)
        vfs = find(None).contents
        before = vfs.open, vfs.delete
        real_open, real_delete = _Open(vfs.open), _Delete(vfs.delete)
        self._kept_alive = []

        def open_(vfs, name, file, flags, out):
            status = real_open(vfs, name, file, flags, out)
            if name and file[0]:
                path = Path(os.fsdecode(ctypes.string_at(name)))
                file[0] = ctypes.addressof(self._tapped_methods(path, _Methods.from_address(file[0])))
            return status

        def delete(vfs, name, sync_folder):
            path = Path(os.fsdecode(name))
            if self.fails("delete", path):
                return SQLITE_IOERR
            status = real_delete(vfs, name, 0)
            if sync_folder and self.fails("sync", path.parent):
                return SQLITE_IOERR
            if sync_folder:
                self._note_sync(path.parent)
                self.synced.pop(path.name, None)
            return status

        hooks = _Open(open_), _Delete(delete)
        vfs.open, vfs.delete = (ctypes.cast(hook, c_void_p) for hook in hooks)
        try:
            yield
        finally:
            vfs.open, vfs.delete = before

    def _tapped_methods(self, path, real):
        def sync(*_):
            if self.fails("sync", path):
                return SQLITE_IOERR
            self._note_sync(path)
            if path.parent == self.folder:
                self.listed.add(path.name)  # SQLite syncs the folder of a new journal; we count on that for it alone.
            return 0

        methods = _Methods.from_buffer_copy(real)
        methods.write = _Write(lambda *call: SQLITE_FULL if self.fails("write", path) else real.write(*call))
        methods.truncate = _Truncate(lambda *call: SQLITE_IOERR if self.fails("cut", path) else real.truncate(*call))
        methods.sync = _Sync(sync)
        self._kept_alive.append(methods)
        return methods
