//! Runs entry points: sets up their invocations, takes them through barriers, gathers outputs.

use super::{
    cell::{Cell, Taint},
    fact_checks::FactChecks,
    inputs::Inputs,
    interface::{Place, Port},
    limits::{Fuel, MAX_INVOCATIONS, MAX_TOTAL_CELLS},
    machine::{Invocation, Machine, Pause},
    memory::Memory,
    outputs::{Outputs, Region, Stage},
    program::Program,
    races::{Races, Turn},
    verdict::{Fault, NoVerdict},
};
use crate::ir::EntryPoint;
use spirv::{BuiltIn, ExecutionModel};

pub fn run(
    program: &Program<'_>,
    inputs: &Inputs,
    checks: &mut FactChecks,
    mut fuel: Fuel,
) -> Result<Outputs, NoVerdict> {
    use ExecutionModel::{Fragment, GLCompute, Vertex};
    let (mut stages, tank) = (Vec::new(), fuel);
    for entry in program.module.entry_points() {
        if matches!(entry.model(), Some(GLCompute | Vertex | Fragment)) && checks.broken.is_none() {
            let dispatch = Dispatch::new(program, inputs, entry).map_err(|f| f.at(entry.inst()))?;
            stages.push(dispatch.run(checks, &mut fuel)?);
        }
    }
    match stages.is_empty() {
        true => Err(Fault::Unsupported("no compute, vertex or fragment entry point").into()),
        false => Ok(Outputs { stages, steps: fuel.steps_since(tank) }),
    }
}

/// One entry point, ready to run.
struct Dispatch<'a, 'm> {
    program: &'a Program<'m>,
    inputs: &'a Inputs,
    entry: EntryPoint<'m>,
    first_step: u32,
    ports: Vec<Port>,
    groups: [u32; 3],
    size: [u32; 3],
}

impl<'a, 'm> Dispatch<'a, 'm> {
    fn new(
        program: &'a Program<'m>,
        inputs: &'a Inputs,
        entry: EntryPoint<'m>,
    ) -> Result<Self, Fault> {
        let (groups, size) = match entry.model() {
            Some(ExecutionModel::GLCompute) => {
                (inputs.groups(), program.globals.workgroup_size(entry)?)
            }
            _ => ([1; 3], [1; 3]),
        };
        // A zero must not hide a factor that overflows elsewhere.
        let total =
            groups.iter().chain(&size).fold(1u64, |n, &by| n.saturating_mul(by.max(1).into()));
        if total > MAX_INVOCATIONS {
            return Err(Fault::TooLarge("the number of invocations"));
        }
        let first_step = program.globals.slot(entry.inst().id_at(1))?.at;
        let ports = program.globals.interface.ports(entry);
        Ok(Dispatch { program, inputs, entry, first_step, ports, groups, size })
    }

    fn run(&self, checks: &mut FactChecks, fuel: &mut Fuel) -> Result<Stage, NoVerdict> {
        let mut races = Races::new(volume(self.groups) * volume(self.size) > 1);
        // Only a first run leaves a log, so this goes round at most twice.
        loop {
            checks.broken = None;
            let memory = Memory::new(&self.program.globals, self.inputs, races, *fuel)?;
            let mut machine = Machine { program: self.program, memory, checks, value: Vec::new() };
            let mut spare = Vec::new();
            let ran = (0..volume(self.groups))
                .try_for_each(|group| self.run_group(&mut machine, group, &mut spare));
            match std::mem::take(&mut machine.memory.races).for_second_run() {
                Some(informed) => races = informed,
                None => {
                    *fuel = machine.memory.fuel;
                    return ran.map(|()| self.outputs(&machine.memory, spare.last()));
                }
            }
        }
    }

    /// Leaves the invocations that ended in `spare`, so that their cells serve again.
    fn run_group(
        &self,
        machine: &mut Machine<'_, '_>,
        group: u32,
        spare: &mut Vec<Invocation>,
    ) -> Result<(), NoVerdict> {
        machine.memory.start_workgroup()?;
        let mut waiting = Vec::new();
        for phase in 0.. {
            let mut resumed = std::mem::take(&mut waiting).into_iter();
            for index in 0..volume(self.size) {
                let turn = Turn { group, phase, invocation: index };
                let mut invocation = match resumed.next() {
                    Some(invocation) => invocation,
                    None if (waiting.len() + 1) * self.program.cells > MAX_TOTAL_CELLS => {
                        return Err(Fault::TooLarge("the invocations at a barrier").into());
                    }
                    None => self.start(spare.pop(), turn, &mut machine.memory.fuel)?,
                };
                machine.memory.races.turn = turn;
                match machine.resume(&mut invocation)? {
                    Pause::Barrier => waiting.push(invocation),
                    Pause::End => spare.push(invocation),
                }
            }
            let Some(first) = waiting.first() else { break };
            let is_there = |it: &&Invocation| (it.next, &it.calls) == (first.next, &first.calls);
            if waiting.iter().filter(is_there).count() != volume(self.size) as usize {
                let doubt = machine.memory.steering;
                let barrier = self.program.steps[first.next.step as usize - 1].inst;
                return Err(Fault::undefined("a barrier that only some reach", doubt).at(barrier));
            }
        }
        Ok(())
    }

    fn start(
        &self,
        spare: Option<Invocation>,
        turn: Turn,
        fuel: &mut Fuel,
    ) -> Result<Invocation, Fault> {
        let initial = &self.program.globals.cells;
        fuel.step(if spare.is_some() { initial.len() } else { self.program.cells })?;
        let mut invocation = spare.unwrap_or_default();
        // Other cells are written before they are read, so stale ones do no harm.
        invocation.cells.resize(self.program.cells, Cell::UNDEFINED);
        invocation.cells[..initial.len()].copy_from_slice(initial);
        invocation.calls.clear();
        invocation.next.step = self.first_step;
        for port in self.ports.iter().filter(|port| !port.is_output) {
            let coordinates = self.coordinates(port.place, turn);
            let words = coordinates.as_ref().map(|all| &all[..]).or(self.inputs.words(port.place));
            let value =
                words.and_then(|all| port.number.read_words(all.get(port.word as usize..)?));
            invocation.cells[port.cell as usize] = value.unwrap_or(Cell::UNKNOWN);
        }
        Ok(invocation)
    }

    /// The value of a built-in that tells compute invocations apart.
    fn coordinates(&self, place: Place, turn: Turn) -> Option<[u32; 3]> {
        let split = |index: u32, [x, y, _]: [u32; 3]| [index % x, index / x % y, index / x / y];
        let (group, local) = (split(turn.group, self.groups), split(turn.invocation, self.size));
        let Place::BuiltIn(builtin) = place else { return None };
        Some(match builtin {
            BuiltIn::NumWorkgroups => self.groups,
            BuiltIn::WorkgroupSize => self.size,
            BuiltIn::WorkgroupId => group,
            BuiltIn::LocalInvocationId => local,
            BuiltIn::LocalInvocationIndex => [turn.invocation, 0, 0],
            BuiltIn::GlobalInvocationId => [0, 1, 2].map(|i| group[i] * self.size[i] + local[i]),
            _ => return None,
        })
    }

    fn outputs(&self, memory: &Memory<'_>, invocation: Option<&Invocation>) -> Stage {
        let is_fragment = self.entry.model() == Some(ExecutionModel::Fragment);
        let mut stage = Stage {
            entry: self.entry.into(),
            discarded: is_fragment.then_some(memory.is_discarded),
            steering: memory.steering,
            ..Stage::default()
        };
        let globals = &self.program.globals;
        for (place, contents) in memory.resources().filter(|(_, contents)| contents.is_writable) {
            let region = match globals.interface.images.iter().find(|image| image.place() == place)
            {
                Some(image) => Region::packed(&contents.cells, 4, image.level(0).collect()),
                None => {
                    let before = self.inputs.words(place).unwrap_or_default().to_vec();
                    Region::packed(&contents.cells, globals.shapes.granule, before)
                }
            };
            stage.regions.insert(place, region);
        }
        if let Some(invocation) = invocation.filter(|_| !memory.is_discarded) {
            for port in self.ports.iter().filter(|port| port.is_output) {
                let cell = invocation.cells[port.cell as usize];
                if !cell.taint.contains(Taint::UNWRITTEN) {
                    stage.regions.entry(port.place).or_default().set(port, cell);
                }
            }
        }
        stage
    }
}

fn volume([x, y, z]: [u32; 3]) -> u32 {
    x * y * z
}
