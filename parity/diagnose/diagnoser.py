class Diagnoser:
    def __init__(self, *a):
        pass

    def explain(self, t):
        return None
