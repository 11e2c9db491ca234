"""Why a cell fails: the stage, the culprits and a fix, each found by experiment."""
