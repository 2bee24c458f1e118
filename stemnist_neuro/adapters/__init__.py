"""Events as other libraries take them. Data conversion only."""
