from .build import make_baseline as make_baseline
from .build import set_model_parameters as set_model_parameters
from .build import tuning_grid as tuning_grid
