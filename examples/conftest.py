import sys
from pathlib import Path

# The example's modules import each other by name, as they do when run as a script.
sys.path.insert(0, str(Path(__file__).parent))
