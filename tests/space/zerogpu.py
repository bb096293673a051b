"""A stand-in for ZeroGPU, with the rules of its `spaces` package that can be kept without a GPU."""

import multiprocessing
import os
import pickle

import gradio as gr


class StandInZeroGpu:
    """Each call runs in a forked process, and its arguments and result are pickled. Only a `gr.Error` comes back."""

    def __init__(self):
        self.asked, self.server = [], os.getpid()  # the seconds of each call

    def decorator(self, duration):
        def wrap(task):
            def call(*arguments):
                self.asked.append(duration(*arguments))
                context = multiprocessing.get_context("fork")
                answers, sender = context.Pipe(duplex=False)
                (worker := context.Process(target=_work, args=(task, pickle.dumps(arguments), sender))).start()
                sender.close()
                result, error = answers.recv()
                worker.kill()
                worker.join()
                if error:
                    raise error
                return result

            return call

        return wrap

    def only_in_a_worker(self, function, needs_cuda=lambda *_: True):
        def guarded(*arguments, **options):
            assert os.getpid() != self.server or not needs_cuda(*arguments), "CUDA was touched outside spaces.GPU"
            return function(*arguments, **options)

        return guarded


def _work(task, arguments, sender):
    try:
        sender.send((task(*pickle.loads(arguments)), None))
    except Exception as error:
        sender.send((None, error if isinstance(error, gr.Error) else gr.Error(type(error).__name__)))
