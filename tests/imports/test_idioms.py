"""Idioms whose outcome depends on a detail of Python: the flow of a loop, a list's aliases, a path's last slash.

Each case is also really imported.
"""

import pytest

from support.importing import import_error
from support.wheels import make_wheel

INIT = "demo/__init__.py"

WORKING = {
    "lambda that adds to __all__": {
        INIT: "from .a import *\nb\n",
        "demo/a.py": "__all__ = []\nexport = lambda f: __all__.append(f.__name__) or f\n@export\ndef b(): pass\n",
    },
    "name rebound after a computed import": {
        INIT: (
            'import importlib\nimportlib.import_module("demo." + "A".swapcase())\n'
            "from .b import a\nimport demo.a\na.x\n"
        ),
        "demo/a.py": "",
        "demo/b.py": "class a: x = 1\n",
    },
    "raise in branch to handler": {
        INIT: (
            "import sys\n"
            "from .flags import FAST\n"
            "try:\n"
            "    if not FAST:\n"
            "        raise ImportError\n"
            '    impl = "c"\n'
            "except ImportError:\n"
            '    impl = "py"\n'
            'if impl == "c":\n'
            "    from ._speedups import f\n"
        ),
        "demo/flags.py": 'import os\nFAST = os.getenv("DEMO_UNSET")\n',
    },
    "raise in branch, handler binds": {
        INIT: (
            "import os\n"
            'PURE = not os.getenv("DEMO_UNSET")\n'
            "try:\n"
            "    if PURE:\n"
            "        raise ImportError\n"
            "    import json\n"
            "except ImportError:\n"
            "    from .a import fallback\n"
            "fallback\n"
        ),
        "demo/a.py": "fallback = 1\n",
    },
    "assert to handler": {
        INIT: (
            "import os\n"
            'V = os.getenv("DEMO_UNSET")\n'
            "try:\n"
            "    assert V\n"
            "    HAS = True\n"
            "except AssertionError:\n"
            "    HAS = False\n"
            "if HAS:\n"
            "    import gone\n"
        )
    },
    "import in branch to handler": {
        INIT: (
            "import os\n"
            'V = not os.getenv("DEMO_UNSET")\n'
            "try:\n"
            "    if V:\n"
            "        import gone\n"
            "    HAS = True\n"
            "except ImportError:\n"
            "    HAS = False\n"
            "if HAS:\n"
            "    import gone\n"
        )
    },
    "break or continue": {
        INIT: (
            "import importlib\n"
            'for name in ("json", "simplejson"):\n'
            "    try:\n"
            "        lib = importlib.import_module(name)\n"
            '        lib.loads("1")\n'
            "        break\n"
            "    except Exception:\n"
            "        continue\n"
            "else:\n"
            '    raise ImportError("no backend")\n'
        )
    },
    "continue then break": {
        INIT: (
            "import shutil\n"
            'for name in ("sh", "cmd"):\n'
            "    if not shutil.which(name):\n"
            "        continue\n"
            "    break\n"
            "else:\n"
            '    raise OSError("no shell")\n'
        )
    },
    "join trailing slash": {
        INIT: (
            'import os\nd = os.path.join(os.path.dirname(__file__), "data/")\nopen(d + "a.txt").close()\n'
        ),
        "demo/data/a.txt": "",
    },
    "resolved plus": {
        INIT: (
            "from pathlib import Path\n"
            'p = str(Path(__file__).parent / "data/") + "/a.txt"\n'
            "open(p).close()\n"
            "import os\n"
            'd = os.path.join(os.path.dirname(__file__), "data", "")\n'
            'open(d + "a.txt").close()\n'
        ),
        "demo/data/a.txt": "",
    },
    "dirname trailing slash": {
        INIT: (
            "import os\n"
            'd = os.path.dirname(os.path.join(os.path.dirname(__file__), "data/"))\n'
            'open(os.path.join(d, "a.txt")).close()\n'
        ),
        "demo/data/a.txt": "",
    },
    "path parent trailing slash": {
        INIT: (
            "import os\n"
            "from pathlib import Path\n"
            'd = os.path.dirname(__file__) + "/data/"\n'
            'open(Path(d).parent / "a.txt").close()\n'
            'open(os.path.dirname(os.path.abspath(d)) + "/a.txt").close()\n'
        ),
        "demo/a.txt": "",
        "demo/data/b.txt": "",
    },
    "isdir import": {
        INIT: (
            "import os, importlib\n"
            "from pathlib import Path\n"
            "HERE = os.path.dirname(__file__)\n"
            "for f in os.listdir(HERE):\n"
            '    if os.path.isdir(os.path.join(HERE, f)) and not f.startswith("_"):\n'
            '        importlib.import_module("." + f, __name__)\n'
        ),
        "demo/py.typed": "",
        "demo/x/__init__.py": "",
    },
    "isfile on a folder": {
        INIT: (
            "from pathlib import Path\n"
            "import importlib\n"
            'for p in Path(__file__).parent.glob("*"):\n'
            '    if p.is_file() and not p.name.startswith("_"):\n'
            '        importlib.import_module("." + p.name[:-3], __name__)\n'
        ),
        "demo/a.py": "",
        "demo/static/a.css": "",
    },
    "glob hidden": {
        INIT: (
            "import glob, os, importlib\n"
            'for p in glob.glob(os.path.dirname(__file__) + "/d/*"):\n'
            '    open(p + "/m.json").close()\n'
        ),
        "demo/d/.gitkeep": "",
        "demo/d/a/m.json": "",
    },
    "split all append": {
        INIT: "from .a import *\nc\n",
        "demo/a.py": '__all__ = "a b".split()\na = b = c = 1\n__all__.append("c")\n',
    },
    "split all remove": {
        INIT: "from .a import *\n",
        "demo/a.py": 'import os\n__all__ = "a b".split()\na = 1\n__all__.remove("b")\n',
    },
    "append a tuple": {
        INIT: (
            "import importlib\n"
            "PLUGINS = []\n"
            'PLUGINS.append(("json", "loads"))\n'
            "for entry in PLUGINS:\n"
            "    importlib.import_module(entry[0])\n"
        )
    },
    "insert first": {
        INIT: (
            "import importlib\n"
            'ORDER = ["simplejson"]\n'
            'ORDER.insert(0, "json")\n'
            "importlib.import_module(ORDER[0])\n"
        )
    },
    "sorted": {
        INIT: (
            "VERSIONS = sorted([(3, 99), (3, 6)])\n"
            "import sys\n"
            "if sys.version_info < VERSIONS[0]:\n"
            '    raise RuntimeError("old")\n'
        )
    },
    "item of a changed list": {
        INIT: ("state = [False]\nclass A:\n    def __init__(self): state[0] = True\nA()\nassert state[0]\n")
    },
    "all alias +=": {
        INIT: "from .a import *\nc\n",
        "demo/a.py": '__all__ = names = ["b"]\nb = c = 1\nnames += ["c"]\n',
    },
    "all extended in try": {
        INIT: "from .a import *\n",
        "demo/a.py": (
            "import os\n"
            '__all__ = ["a"]\n'
            "a = 1\n"
            "try:\n"
            '    os.environ["DEMO_UNSET"]\n'
            '    __all__.append("b")\n'
            "except KeyError:\n"
            "    pass\n"
        ),
    },
    "for mutated by standard": {
        INIT: (
            "import importlib, bisect\n"
            "names = []\n"
            'bisect.insort(names, "json")\n'
            "for n in names:\n"
            "    lib = importlib.import_module(n)\n"
            "lib\n"
        )
    },
    "list in dict": {
        INIT: (
            "names = []\n"
            'table = {"k": names}\n'
            'table["k"].append("b")\n'
            "for n in names:\n"
            "    globals()[n] = 1\n"
            "b\n"
        )
    },
    "list other module method": {
        INIT: (
            "from . import reg\n"
            "from .b import Plugin\n"
            'Plugin("b")\n'
            "for n in reg.names:\n"
            '    globals()[n + "x"] = 1\n'
            "bx\n"
        ),
        "demo/reg.py": "names = []\n",
        "demo/b.py": ("from .reg import names\nclass Plugin:\n    def __init__(self, n): names.append(n)\n"),
    },
    "list by subclass": {
        INIT: (
            "names = []\n"
            "class Base:\n"
            "    def __init_subclass__(cls): names.append(cls)\n"
            "class A(Base): pass\n"
            "for c in names:\n"
            "    globals()[c.__name__.lower()] = c()\n"
            "a\n"
        )
    },
    "list by subclass other module": {
        INIT: (
            "from .base import names\n"
            "from . import impl\n"
            "for c in names:\n"
            "    globals()[c.__name__.lower()] = c()\n"
            "a\n"
        ),
        "demo/base.py": "names = []\nclass Base:\n    def __init_subclass__(cls): names.append(cls)\n",
        "demo/impl.py": "from .base import Base\nclass A(Base): pass\n",
    },
    "list copy of changed": {
        INIT: "from .a import *\nb\n",
        "demo/a.py": (
            "_names = []\n"
            "def reg(f):\n"
            "    _names.append(f.__name__)\n"
            "    return f\n"
            "@reg\n"
            "def b(): pass\n"
            "def c(): pass\n"
            '__all__ = ["c"] + _names\n'
        ),
    },
    "all alias by decorator": {
        INIT: "from .a import *\nb\n",
        "demo/a.py": (
            "from .u import exporter\n"
            '__all__ = ["c"]\n'
            "export = exporter(__all__)\n"
            "c = 1\n"
            "@export\n"
            "def b(): pass\n"
        ),
        "demo/u.py": (
            "def exporter(names):\n"
            "    def d(f):\n"
            "        names.append(f.__name__)\n"
            "        return f\n"
            "    return d\n"
        ),
    },
    "bound append": {
        INIT: "from .a import *\nb\n",
        "demo/a.py": '__all__ = ["c"]\nb = c = 1\nlist(map(__all__.append, ["b"]))\n',
    },
    "extend with stars": {
        INIT: "from .a import *\nb\n",
        "demo/a.py": '__all__ = ["c"]\nb = c = 1\n__all__.extend(*[["b"]])\n',
    },
    "update with stars": {INIT: 'globals().update(**{"b": 1})\nb\n'},
    "exec over a constant": {
        INIT: (
            "import os\n"
            "__version__ = None\n"
            'exec(open(os.path.join(os.path.dirname(__file__), "_v.py")).read())\n'
            "assert __version__ is not None\n"
        ),
        "demo/_v.py": '__version__ = "1"\n',
    },
    "update over a constant": {
        INIT: ('KEY = None\nglobals().update({"KEY": 1})\nif KEY is None:\n    raise RuntimeError("unset")\n')
    },
    "unknown star over a constant": {
        INIT: ('KEY = None\nfrom .a import *\nif KEY is None:\n    raise RuntimeError("unset")\n'),
        "demo/a.py": 'globals().update({"KEY": 1})\n',
    },
    "standard star over a constant": {INIT: "sep = None\nfrom os import *\nassert sep\n"},
    "method sets a module flag": {
        INIT: (
            "from . import state\n"
            "class A:\n"
            "    def __init__(self): state.ready = True\n"
            "A()\n"
            "assert state.ready\n"
        ),
        "demo/state.py": "ready = False\n",
    },
    "helper in branch sets a flag": {
        INIT: (
            "import os\n"
            "from . import state\n"
            "def init():\n"
            "    state.lib = os\n"
            'if not os.getenv("DEMO_UNSET"):\n'
            "    init()\n"
            "if state.lib is None:\n"
            '    raise ImportError("no lib")\n'
        ),
        "demo/state.py": "lib = None\n",
    },
    "sys.platform patched": {
        INIT: (
            "import sys\n"
            "old = sys.platform\n"
            'sys.platform = "java"\n'
            'if sys.platform != "java":\n'
            "    raise RuntimeError\n"
            "sys.platform = old\n"
        )
    },
    "submodule by dynamic import": {
        INIT: (
            "import importlib, pkgutil\n"
            "for m in pkgutil.iter_modules(__path__):\n"
            '    importlib.import_module("." + m.name, __name__)\n'
            "run = core.run\n"
        ),
        "demo/core.py": "run = 1\n",
    },
    "submodule by __import__": {
        INIT: '__import__("core", globals(), locals(), [], 1)\ncore.run\n',
        "demo/core.py": "run = 1\n",
    },
    "submodule by fromlist": {
        INIT: '__import__("demo", fromlist=["core"])\ncore.run\n',
        "demo/core.py": "run = 1\n",
    },
    "cycle after dynamic import": {
        INIT: (
            "import importlib, pkgutil\n"
            "for m in pkgutil.iter_modules(__path__):\n"
            '    importlib.import_module("." + m.name, __name__)\n'
            "from .b import B\n"
        ),
        "demo/a.py": "A = 1\nfrom .b import B\n",
        "demo/b.py": "from .a import A\nB = 1\n",
    },
    "earlier error other module": {
        INIT: (
            'import os\ntry:\n    os.environ["DEMO_UNSET"]\n    import demo._a\nexcept KeyError:\n    pass\n'
        ),
        "demo/_a.py": "import gone\n",
    },
    "earlier error in helper of other module": {
        INIT: (
            "import os\n"
            "from .h import load\n"
            "try:\n"
            '    os.environ["DEMO_UNSET"]\n'
            "    load()\n"
            "except KeyError:\n"
            "    pass\n"
        ),
        "demo/h.py": "def load():\n    import gone\n",
    },
    "pkg path insert": {
        INIT: (
            "import os\n"
            '__path__.insert(0, os.path.join(os.path.dirname(__file__), "new"))\n'
            "from .a import b\n"
        ),
        "demo/a.py": "",
        "demo/new/a.py": "b = 1\n",
    },
    "vendor shadows stdlib name in removed": {
        INIT: (
            "import sys, os\n"
            'sys.path.insert(0, os.path.join(os.path.dirname(__file__), "lib"))\n'
            "from parser import parse\n"
            "from code import thing\n"
        ),
        "demo/lib/parser.py": "parse = 1\n",
        "demo/lib/code.py": "thing = 1\n",
    },
    "own path hack": {
        INIT: (
            "import sys, os\n"
            "sys.path.insert(0, os.path.dirname(__file__))\n"
            "from token2 import x\n"
            "from queue import Job\n"
        ),
        "demo/token2.py": "x = 1\n",
        "demo/queue.py": "Job = 1\n",
    },
    "retry after path": {
        INIT: (
            "import os, sys\n"
            "try:\n"
            "    from . import a\n"
            "except ImportError:\n"
            '    sys.path.append(os.path.join(os.path.dirname(__file__), "_vendor"))\n'
            "    from . import a\n"
        ),
        "demo/a.py": "import helper\n",
        "demo/_vendor/helper.py": "",
    },
    "retry after patch": {
        INIT: (
            "try:\n"
            "    import demo.a\n"
            "except ImportError:\n"
            "    import collections, collections.abc\n"
            "    collections.Mapping = collections.abc.Mapping\n"
            "    import demo.a\n"
        ),
        "demo/a.py": "from collections import Mapping\n",
    },
    "generated module": {
        INIT: (
            "import os\n"
            'P = os.path.join(os.path.dirname(__file__), "_gen.py")\n'
            "if not os.path.exists(P):\n"
            '    with open(P, "w") as f:\n'
            '        f.write("a = 1")\n'
            "import importlib\n"
            "importlib.invalidate_caches()\n"
            "from ._gen import a\n"
        )
    },
    "method writes the file": {
        INIT: (
            "import os\n"
            'P = os.path.join(os.path.dirname(__file__), "cache.json")\n'
            "class A:\n"
            "    def __init__(self):\n"
            '        open(P, "w").close()\n'
            "A()\n"
            "open(P).close()\n"
        )
    },
    "helper in branch writes the file": {
        INIT: (
            "import os\n"
            'P = os.path.join(os.path.dirname(__file__), "cache.json")\n'
            "def make():\n"
            '    open(P, "w").close()\n'
            'if not os.getenv("DEMO_UNSET"):\n'
            "    make()\n"
            "open(P).close()\n"
        )
    },
    "file tree copied": {
        INIT: (
            "import os, shutil\n"
            "HERE = os.path.dirname(__file__)\n"
            'if not os.path.isdir(HERE + "/live"):\n'
            '    shutil.copytree(HERE + "/seed", HERE + "/live")\n'
            'open(HERE + "/live/x/a.txt").close()\n'
        ),
        "demo/seed/x/a.txt": "",
    },
    "caller handles the file": {
        INIT: (
            "import os\n"
            "def load():\n"
            '    return open(os.path.join(os.path.dirname(__file__), "local.cfg")).read()\n'
            "try:\n"
            "    load()\n"
            "except OSError:\n"
            "    pass\n"
        )
    },
    "caller function handles the file": {
        INIT: (
            "import os\n"
            "def _load():\n"
            '    return open(os.path.join(os.path.dirname(__file__), "local.cfg")).read()\n'
            "def get():\n"
            "    try:\n"
            "        return _load()\n"
            "    except OSError:\n"
            '        return ""\n'
            "get()\n"
        )
    },
    "other module writes the file": {
        INIT: "from .a import load\nfrom .b import save\n",
        "demo/a.py": (
            "import os\n"
            'P = os.path.join(os.path.dirname(__file__), "cache.json")\n'
            "def load():\n"
            "    return open(P).read()\n"
        ),
        "demo/b.py": 'from .a import P\ndef save():\n    open(P, "w").close()\n',
    },
    "str attribute probe": {
        INIT: (
            "try:\n"
            '    "".decode\n'
            "    PY2 = True\n"
            "except AttributeError:\n"
            "    PY2 = False\n"
            "text = unicode if PY2 else str\n"
        )
    },
    "unpack probe": {
        INIT: (
            "try:\n"
            '    a, b, c = "1.0".split(".")\n'
            "    FULL = True\n"
            "except ValueError:\n"
            "    FULL = False\n"
            "assert not FULL\n"
        )
    },
    "signature probe": {
        INIT: ("def f(a): pass\ntry:\n    f()\nexcept TypeError:\n    pass\nelse:\n    raise RuntimeError\n")
    },
    "class probe": {
        INIT: (
            "try:\n"
            "    class A(bool): pass\n"
            "    CAN = True\n"
            "except TypeError:\n"
            "    CAN = False\n"
            "if CAN:\n"
            "    import gone\n"
        )
    },
    "setattr probe": {
        INIT: (
            "try:\n"
            "    int.x = 1\n"
            "    MUTABLE = True\n"
            "except TypeError:\n"
            "    MUTABLE = False\n"
            "if MUTABLE:\n"
            "    gone\n"
        )
    },
    "maybe bound handler names": {
        INIT: (
            "import os\n"
            'if os.getenv("DEMO_UNSET"):\n'
            "    a = 1\n"
            "try:\n"
            "    a\n"
            "except NameError:\n"
            "    b = 2\n"
            "else:\n"
            '    raise RuntimeError("twice")\n'
        )
    },
    "finally": {
        INIT: (
            "try:\n"
            "    try:\n"
            "        import gone\n"
            "    finally:\n"
            "        done = True\n"
            "except ImportError:\n"
            "    pass\n"
            "done\n"
        )
    },
    "metaclass exports": {
        INIT: "from .meta import Meta\nclass A(metaclass=Meta): pass\nAList\n",
        "demo/meta.py": (
            "import sys\n"
            "class Meta(type):\n"
            "    def __init__(cls, name, *a):\n"
            '        setattr(sys.modules[cls.__module__], name + "List", list)\n'
        ),
    },
    "metaclass exports own": {
        INIT: (
            "class Meta(type):\n"
            "    def __init__(cls, name, *a):\n"
            '        globals()[name + "List"] = list\n'
            "class A(metaclass=Meta): pass\n"
            "AList\n"
        )
    },
    "init_subclass exports": {
        INIT: (
            "import sys\n"
            "class Base:\n"
            "    def __init_subclass__(cls):\n"
            "        setattr(sys.modules[cls.__module__], cls.__name__.lower(), cls())\n"
            "class A(Base): pass\n"
            "a\n"
        )
    },
    "lambda exports": {INIT: 'export = lambda name: globals().__setitem__(name, 1)\nexport("b")\nb\n'},
    "builtins dict update": {INIT: "import builtins\nbuiltins.__dict__.update(extra=1)\nextra\n"},
    "gettext names": {
        INIT: ('import gettext\ngettext.install("demo", names=["ngettext"])\nngettext("a", "b", 1)\n')
    },
    "own error with builtin name": {
        INIT: (
            "class TimeoutError(Exception): pass\n"
            "try:\n"
            "    raise TimeoutError()\n"
            "except TimeoutError:\n"
            "    pass\n"
        )
    },
    "getattr forwards to std": {
        INIT: "from .a import loads\n",
        "demo/a.py": (
            "import json\n"
            "def __getattr__(name):\n"
            "    if hasattr(json, name):\n"
            "        return getattr(json, name)\n"
            "    raise AttributeError(name)\n"
        ),
    },
    "getattr forwards plain": {
        INIT: "from .a import OrderedDict\n",
        "demo/a.py": (
            "import collections\n"
            "def __getattr__(name):\n"
            "    try:\n"
            "        return getattr(collections, name)\n"
            "    except AttributeError:\n"
            "        raise AttributeError(name) from None\n"
        ),
    },
    "module attr of type": {
        INIT: (
            "import demo.a\n"
            "demo.a.__doc__; demo.a.__class__; demo.a.__repr__; demo.a.__hash__; demo.a.__eq__; demo.a.__init__\n"
        ),
        "demo/a.py": "",
    },
    "patch std in class": {
        INIT: (
            "import typing\n"
            "class P:\n"
            "    def apply(self):\n"
            "        typing.Thing = 1\n"
            "P().apply()\n"
            "try:\n"
            "    from typing import Thing\n"
            "except ImportError:\n"
            '    raise RuntimeError("no")\n'
        )
    },
    "partial": {
        INIT: (
            'import functools, sys\nput = functools.partial(setattr, sys.modules[__name__])\nput("b", 1)\nb\n'
        )
    },
    "std function given module": {
        INIT: (
            "import functools, sys, operator\n"
            "from . import a\n"
            "functools.update_wrapper(a, len)\n"
            "a.__wrapped__\n"
        ),
        "demo/a.py": "",
    },
    "inspect getmodule": {
        INIT: (
            "import inspect\n"
            "m = inspect.getmodule(inspect.currentframe())\n"
            'for n in ["b"]: setattr(m, n + "x".strip(), 1)\n'
            'for n in {"c": 1}: setattr(m, n, 1)\n'
            "c\n"
        )
    },
    "frame globals update": {INIT: 'import sys\nsys._getframe().f_globals.update({"b": 1})\nb\n'},
    "sys.modules spec name": {
        INIT: ('import sys\nm = sys.modules[__spec__.name]\nfor n in {"c": 1}: setattr(m, n, 1)\nc\n')
    },
}
# The second wheel is the requirement `base`.
WORKING_WITH = {
    "dep init flag": (
        {INIT: "import base\nbase.setup()\nimport base.models\n"},
        {
            "base/__init__.py": "from . import state\ndef setup():\n    state.ready = True\n",
            "base/state.py": "ready=False\n",
            "base/models.py": (
                "from . import state\nif not state.ready:\n    raise RuntimeError('call setup')\n"
            ),
        },
    ),
    "dep setattr flag": (
        {INIT: "import base\nbase.use('x')\nimport base.b\n"},
        {
            "base/__init__.py": "backend=None\ndef use(n):\n    globals()['backend']=n\n",
            "base/b.py": "from base import backend\nassert backend\n",
        },
    ),
    "vendored first": (
        {
            INIT: (
                "import os,sys\n"
                "H=os.path.dirname(__file__)\n"
                "sys.path.insert(0,H+'/_vendor')\n"
                "from base import old\n"
            ),
            "demo/_vendor/base/__init__.py": "old=1\n",
        },
        {"base/__init__.py": ""},
    ),
    "patch dep in branch": (
        {
            INIT: (
                "import base,os\n"
                "def patch():\n"
                "    base.gone=1\n"
                "if not os.getenv('X'): patch()\n"
                "from base import gone\n"
            )
        },
        {"base/__init__.py": ""},
    ),
    "patch dep by class": (
        {INIT: ("import base\nclass P:\n    def __init__(s): setattr(base,'gone',1)\nP()\nimport base.a\n")},
        {"base/__init__.py": "", "base/a.py": "from base import gone\n"},
    ),
    "dep exports two steps": (
        {INIT: "from base import public\npublic(b=1)\nb\n"},
        {
            "base/__init__.py": "from .p import put\ndef public(**k): put(k)\n",
            "base/p.py": "import sys\ndef put(k):\n    sys._getframe(2).f_globals.update(k)\n",
        },
    ),
    "dep decorator all": (
        {
            INIT: "from .a import *\nb\n",
            "demo/a.py": "from base import public\n__all__=['c']\nc=1\n@public\ndef b(): pass\n",
        },
        {
            "base/__init__.py": "from .p import add\ndef public(f):\n    add(f)\n    return f\n",
            "base/p.py": "def add(f):\n    f.__globals__['__all__'].append(f.__name__)\n",
        },
    ),
    "dep by name": (
        {INIT: "import base\nbase.fill(__name__)\nb\n"},
        {
            "base/__init__.py": (
                "import sys\ndef _m(n): return sys.modules[n]\ndef fill(n): setattr(_m(n),'b',1)\n"
            )
        },
    ),
}
FAILING = {
    "readme above": (
        "data-missing",
        {INIT: ('from pathlib import Path\n(Path(__file__).parent.parent / "README.md").read_text()\n')},
    ),
    "pyproject above": (
        "data-missing",
        {INIT: 'import os\nopen(os.path.join(os.path.dirname(__file__), "..", "VERSION"))\n'},
    ),
    "two above": (
        "data-missing",
        {
            INIT: (
                "from pathlib import Path\n"
                '(Path(__file__).resolve().parents[2] / "pyproject.toml").read_text()\n'
            )
        },
    ),
    "sibling data folder": (
        "data-missing",
        {
            INIT: (
                'from pathlib import Path\n(Path(__file__).parent.parent / "data" / "a.json").read_text()\n'
            )
        },
    ),
    "with_suffix": (
        "data-missing",
        {INIT: 'from pathlib import Path\nPath(__file__).with_suffix(".json").read_text()\n'},
    ),
    "percent path": ("data-missing", {INIT: 'import os\nopen("%s/a.txt" % os.path.dirname(__file__))\n'}),
    "format path": (
        "data-missing",
        {INIT: 'import os\nopen("{}/a.txt".format(os.path.dirname(__file__)))\n'},
    ),
    "as_file": (
        "data-missing",
        {
            INIT: (
                "from importlib.resources import files, as_file\n"
                'with as_file(files("demo") / "a.txt") as p:\n'
                "    open(p)\n"
            )
        },
    ),
    "resources path": (
        "data-missing",
        {
            INIT: (
                'from importlib import resources\nwith resources.path("demo", "a.txt") as p:\n    open(p)\n'
            )
        },
    ),
    "listdir": (
        "data-missing",
        {INIT: 'import os\nos.listdir(os.path.join(os.path.dirname(__file__), "templates"))\n'},
    ),
    "here logged": (
        "data-missing",
        {
            INIT: (
                "import os, logging\n"
                "HERE = os.path.dirname(__file__)\n"
                'logging.debug("at %s", HERE)\n'
                'open(os.path.join(HERE, "a.txt"))\n'
            )
        },
    ),
    "exit with a status": (
        "import-fails",
        {
            INIT: (
                "import sys\n"
                "if sys.version_info >= (3,):\n"
                '    print("too new", file=sys.stderr)\n'
                "    sys.exit(1)\n"
            )
        },
    ),
    "quoted union": ("import-fails", {INIT: 'def f(a: "A" | None): pass\n'}),
    "empty all": ("import-fails", {INIT: "from .a import *\nb\n", "demo/a.py": "__all__ = []\nb = 1\n"}),
    "key of a dictionary": (
        "name-missing",
        {INIT: 'table = {}\ntable["gone"] = 1\nfrom .a import gone\n', "demo/a.py": ""},
    ),
    "comment says global": (
        "name-missing",
        {INIT: "from .a import config\n", "demo/a.py": "# the global config\nsettings = 1\n"},
    ),
    "exec version then missing": (
        "module-missing",
        {
            INIT: (
                "import os\n"
                'exec(open(os.path.join(os.path.dirname(__file__), "_v.py")).read())\n'
                "from .gone import a\n"
            ),
            "demo/_v.py": "",
        },
    ),
    "lock": (
        "module-missing",
        {INIT: ("import threading\nlock = threading.RLock()\nwith lock:\n    import demo.gone\n")},
    ),
    "both sides": (
        "module-missing",
        {INIT: ('import os\nif os.getenv("A"):\n    import demo.gone\nelse:\n    import demo.gone\n')},
    ),
}


@pytest.mark.parametrize("case", WORKING)
def test_an_idiom_that_imports(check, case):
    path = make_wheel(adding=WORKING[case])
    assert import_error("import demo", path) is None
    assert check(path).rules == {}


@pytest.mark.parametrize("case", WORKING_WITH)
def test_an_idiom_that_imports_with_a_requirement(check, project, case):
    members, of_base = WORKING_WITH[case]
    path = make_wheel(adding=members, requires=["base"])
    base = make_wheel(project / "with", of_base, name="base")
    assert import_error("import demo", path, base) is None
    assert check(path, "--with", base).rules == {}


@pytest.mark.parametrize("case", FAILING)
def test_an_idiom_that_fails(check, case):
    rule, members = FAILING[case]
    path = make_wheel(adding=members)
    assert import_error("import demo", path)
    assert check(path).rules == {rule: "error"}


def test_a_name_that_cannot_be_encoded(check):
    members = {INIT: 'from . import a\ngetattr(a, "\\ud800", None)\n', "demo/a.py": "__getattr__ = print\n"}
    assert check(make_wheel(adding=members)).rules == {}
